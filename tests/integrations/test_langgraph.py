import asyncio
from dataclasses import dataclass
from typing import TypedDict

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

from redraft import Loop, ModelError, checks
from redraft.integrations.langgraph import as_node
from redraft.testing import ScriptedModel

PARIS = checks.contains("Paris")


class Keys(TypedDict, total=False):
    question: str
    notes: str
    answer: str
    review: dict


def graph_of(state, node, **options):
    return StateGraph(state).add_node("only", node).add_edge(START, "only").compile(**options)


def chat_graph(*replies, **options):
    usage = {"input_tokens": 7, "output_tokens": 1, "total_tokens": 8}
    model = GenericFakeChatModel(messages=iter([AIMessage(reply, usage_metadata=usage) for reply in replies]))
    return graph_of(MessagesState, lambda state: {"messages": [model.invoke(state["messages"])]}, **options)


def test_graph_of_messages_is_revised_and_its_models_counted():
    result = Loop(chat_graph("Rome", "Paris"), PARIS).run("Name a city")
    assert (result.output, len(result.attempts), result.usage.input_tokens) == ("Paris", 2, 14)


@pytest.mark.parametrize("piped", [False, True])
def test_attempts_leave_nothing_in_a_graphs_checkpointer(piped):
    saver = InMemorySaver()
    graph = chat_graph("Rome", "Paris", checkpointer=saver)
    assert Loop(graph | (lambda state: state["messages"][-1]) if piped else graph, PARIS).run("Name a city").passed
    assert not list(saver.list(None)) and graph.checkpointer is saver


def test_graph_with_plain_keys_gets_the_task_and_gives_its_answer():
    graph = graph_of(Keys, lambda state: {"notes": "none", "answer": state["question"][:6] + " Paris"})
    assert Loop(graph, lambda draft: True).run("A city").output == "A city Paris"


def test_unclear_reply_is_an_error_and_the_advice_works():
    graph = graph_of(Keys, lambda state: {"notes": "Paris", "review": {}})
    with pytest.raises(ModelError, match="not clear which is the reply"):
        Loop(graph, PARIS).run("A city")
    assert Loop(graph | (lambda state: state["notes"]), PARIS).run("A city").output == "Paris"


@pytest.mark.parametrize(
    ("state", "node", "message"),
    [
        (MessagesState, lambda state: interrupt("May I?"), "interrupted"),
        (MessagesState, lambda state: {}, "no reply"),
        (Keys, lambda state: {}, "no reply"),
    ],
)
def test_graph_that_gives_no_reply_never_has_its_prompt_checked(state, node, message):
    with pytest.raises(ModelError, match=message):
        Loop(graph_of(state, node), PARIS).run("Say Paris")


def test_graph_that_is_not_compiled_is_refused():
    with pytest.raises(ValueError, match=r"compile\(\)"):
        Loop(StateGraph(Keys), PARIS)


@pytest.mark.parametrize("invoke", [lambda g, s: g.invoke(s), lambda g, s: asyncio.run(g.ainvoke(s))])
def test_node_answers_the_last_message_with_the_rest_as_history(invoke):
    model = ScriptedModel("Rome", "Paris")
    lookup = AIMessage("", tool_calls=[{"name": "where", "args": {}, "id": "1"}])
    chat = [HumanMessage("Hello"), lookup, ToolMessage("In France", tool_call_id="1"), HumanMessage("Name a city")]
    *earlier, reply = invoke(graph_of(MessagesState, as_node(Loop(model, PARIS))), {"messages": chat})["messages"]
    assert (len(earlier), reply.type, reply.content) == (4, "ai", "Paris")
    assert reply.response_metadata["redraft"]["passed"] and reply.usage_metadata["output_tokens"] == 2
    assert "user: Hello" in model.prompts[0] and "Tool result: In France" in model.prompts[0]


def test_node_reads_and_writes_plain_keys_that_a_checkpointer_can_keep():
    node = as_node(
        Loop(ScriptedModel("Paris"), PARIS), task="question", draft="notes", output="answer", result="review"
    )
    graph, thread = graph_of(Keys, node, checkpointer=InMemorySaver()), {"configurable": {"thread_id": "1"}}
    graph.invoke({"question": "Name a city", "notes": "Rome"}, thread)
    state = graph.get_state(thread).values
    assert state["answer"] == "Paris"
    assert [attempt["draft"] for attempt in state["review"]["attempts"]] == ["Rome", "Paris"]


def test_node_reads_a_state_that_is_an_object():
    @dataclass
    class State:
        question: str
        answer: str = ""

    node = as_node(Loop(ScriptedModel("Paris"), PARIS), task="question", output="answer")
    assert graph_of(State, node).invoke({"question": "Name a city"})["answer"] == "Paris"


def test_node_may_have_another_graph_as_its_worker():
    node = as_node(Loop(chat_graph("Rome", "Paris"), PARIS))
    graph = graph_of(MessagesState, node, checkpointer=InMemorySaver())
    state = graph.invoke({"messages": ["Name a city"]}, {"configurable": {"thread_id": "1"}})
    assert [message.content for message in state["messages"]] == ["Name a city", "Paris"]


def test_node_says_which_key_is_missing():
    with pytest.raises(ValueError, match='under "messages".*task='):
        graph_of(Keys, as_node(Loop(ScriptedModel(), PARIS))).invoke({"question": "Name a city"})
    with pytest.raises(ValueError, match="takes a Loop"):
        as_node("openai:gpt-5.4-mini")

"""Views of what the scripted server received."""


def system(request):
    return "".join(message["content"] for message in request.body["messages"] if message["role"] == "system")


def user(request):
    return request.body["messages"][-1]["content"]


def sent(server, field):
    return [request.body.get(field) for request in server.requests]


def rounds(count, critique="Fault {n}"):
    """Draft 1, Fault 1, Draft 2, Fault 2 and so on."""
    return [text for n in range(1, count + 1) for text in (f"Draft {n}", critique.format(n=n))]


def holds(request, *texts):
    return all(text in request.text for text in texts)

"""LangChain runnables and LangGraph graphs as workers."""

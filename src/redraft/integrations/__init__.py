"""Other libraries: their agents as workers, a loop as a LangGraph node, and OpenTelemetry."""

"""Workers and judges: hosted models, the embedded model, functions and other libraries' agents."""

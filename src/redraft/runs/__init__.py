"""Opens, resumes and reads a run."""

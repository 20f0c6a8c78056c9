"""Statistics over seeds, the correlation study, figures and reports."""

"""Which method gets which programs, and the table of schemes."""

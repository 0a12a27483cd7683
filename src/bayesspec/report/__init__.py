"""Results for people: the terminal and the HTML page."""

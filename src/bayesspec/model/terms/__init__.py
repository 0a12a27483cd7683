"""A curve's terms, from formula to design."""

"""All that a reader sees: `words` makes sentences, `tables` lists, and the others show them."""

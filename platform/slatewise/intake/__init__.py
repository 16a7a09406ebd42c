"""Files in, records out: tables, pages and the text on them."""

"""Tables and charts as plain data, and their text, image and HTML renderers."""

"""What several readers need: options, text, JSON, XML and error messages."""

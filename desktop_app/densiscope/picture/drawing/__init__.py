"""What every picture is made of: shapes, marks, colours and the view."""

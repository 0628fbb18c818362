"""Running plugins: finding them, guarding them, and the user's folders."""

"""Tables from users, turned into a Market."""

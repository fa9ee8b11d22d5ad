"""Likes, dislikes, preferences and favourites. schema/english/tastes.toml has their words."""

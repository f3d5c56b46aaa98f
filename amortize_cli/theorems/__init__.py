"""Tests that prove a cached solution optimal for a new objective."""

"""Editor wiring, and the plugins that ship as package data."""

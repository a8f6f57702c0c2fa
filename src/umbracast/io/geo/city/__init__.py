"""Readers of city models: CityJSON and CityGML."""

"""The parts of the CityGML reader: text, geometry and appearances."""

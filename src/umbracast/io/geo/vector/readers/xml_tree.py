"""Parses XML without following its references."""

from typing import Any

from lxml import etree

from umbracast.errors import InputError


def parse_xml(text: bytes) -> Any:
    """Returns the root element. A namespace prefix that is not declared, as ArcGIS writes, is let pass."""
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, huge_tree=True, recover=True, remove_comments=True
    )
    root = etree.fromstring(text.lstrip(), parser)
    for error in parser.error_log.filter_from_fatals():
        raise InputError(f"the XML is damaged or cut short (line {error.line}: {error.message.strip()})")
    return root

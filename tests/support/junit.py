from pathlib import Path
from xml.etree import ElementTree

import xmlschema

SCHEMA = xmlschema.XMLSchema(Path(__file__).with_name("junit.xsd"))


def junit(run):
    SCHEMA.validate(run.out / "junit.xml")
    return ElementTree.parse(run.out / "junit.xml").find("testsuite")

"""JUnit XML: a suite for each model, and a case for each of its stages."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..report import ModelReport, Report
from ..untrusted import printable
from . import text, wording


def render(report: Report) -> str:
    root = Element("testsuites", name="onnxlint")
    root.extend(map(_suite, report.models))
    _count(root)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="us-ascii").decode()}\n'


def _suite(model: ModelReport) -> Element:
    name = printable(str(model.path))
    suite = Element("testsuite", name=name)
    details = text.render_model(model)
    headline = next((f"{f.code} {f.message}" for f, *_ in wording.groups(model.findings)), model.verdict)
    for stage, result in model.stages.items():
        case = SubElement(suite, "testcase", classname=name, name=stage, time=f"{result.seconds or 0:.3f}")
        if result.status == "skipped":
            SubElement(case, "skipped")
        elif result.status != "passed":
            SubElement(case, "failure", type=result.status, message=printable(headline)).text = details
    if model.error:
        case = SubElement(suite, "testcase", classname=name, name="onnxlint", time="0")
        SubElement(case, "error", type="not finished", message=printable(model.error))
    elif not model.passed and suite.find("*/failure") is None:  # A warning from a stage, under --fail-on.
        case = SubElement(suite, "testcase", classname=name, name="gate", time="0")
        SubElement(case, "failure", type=model.verdict, message=printable(headline)).text = details
    SubElement(suite, "system-out").text = details
    _count(suite)
    suite.set("skipped", str(len(suite.findall("*/skipped"))))
    return suite


def _count(element: Element) -> None:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        element.set(attribute, str(len(list(element.iter(tag)))))
    element.set("time", f"{sum(float(case.attrib['time']) for case in element.iter('testcase')):.3f}")

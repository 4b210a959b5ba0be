"""JUnit XML as Jenkins, GitLab, Azure and the GitHub reporters read it."""

from collections import Counter
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from feataudit import limits
from feataudit.reports.rows import NOTHING_JUDGED, advice
from feataudit.results import AuditResult, Result, Run, worst
from feataudit.text.words import count, visible

_MOST_BYTES = 25_000_000  # GitLab refuses 30 MB
_MOST_CHARACTERS = 8_000


def render(run: Run, most: int = limits.FINDINGS_SHOWN) -> str:
    root, overall = Element("testsuites", name="feataudit"), Counter[str]()
    for audit in run.audits:
        results = _shown(audit, most)
        if run.status == "skipped":  # CI servers would show that as green
            results.append(Result("audit", "audit", message=NOTHING_JUDGED))
        found = Counter(result.status for result in results)
        counts = {"tests": len(results), "failures": found["fail"], "errors": found["error"]}
        overall.update(counts)
        suite = SubElement(root, "testsuite", {"name": visible(audit.name)} | {k: str(n) for k, n in counts.items()})
        skipped = found["warn"] + found["skipped"]
        suite.attrib.update(skipped=str(skipped), time=f"{audit.seconds:.3f}", file=visible(audit.file))
        names = Counter[str]()
        for result in results:
            name = visible(result.id)
            names[name] += 1  # GitLab keeps only the first of two
            name += f" #{names[name]}" if names[name] > 1 else ""
            case = SubElement(suite, "testcase", classname=visible(audit.name), name=name, time=f"{result.seconds:.3f}")
            _outcome(case, result)
    root.attrib.update({key: str(n) for key, n in overall.items()}, time=f"{sum(a.seconds for a in run.audits):.3f}")
    indent(root)
    text = f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'
    return render(run, most // 4) if most and len(text.encode()) > _MOST_BYTES else text


def _shown(audit: AuditResult, most: int) -> list[Result]:
    """Each check's worst results, and one more that stands for the rest."""
    listed = []
    for id, results in audit.by_check().items():
        listed += results[:most]
        rest = Counter(result.status for result in results[most:])
        for crowd in audit.crowds_of(id):
            rest[crowd.like.status] += len(crowd)
        if rest:
            status, passing, first = worst(rest), rest["pass"], results[0]
            more = count(rest.total(), "more finding")
            if 0 < passing < rest.total():
                more = f"{count(rest.total() - passing, 'more finding')}, and {passing:,} that pass"
            message = f"{more}: see latest_results in results.duckdb"
            the_rest = Result(f"{id} (the rest)", first.check_type, status=status, message=message, check_id=id)
            listed.append(replace(the_rest, line=first.line, check_file=first.check_file))
    return listed


def _outcome(case: Element, result: Result) -> None:
    if result.status == "pass":
        return
    message = visible(result.message)[:_MOST_CHARACTERS]
    tag = {"fail": "failure", "error": "error"}.get(result.status, "skipped")
    element = SubElement(case, tag, message=f"WARN: {message}" if result.status == "warn" else message)
    element.text = visible(advice(result))[: 2 * _MOST_CHARACTERS]

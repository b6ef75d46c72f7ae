"""Logs whose lines are rows: AWS's, most of which have no header, and any that start with their fields' names."""

import csv
import re
from dataclasses import dataclass

from auto_tool_agent.tools.tables.numbers import is_number

_TIME = r"\d{4}-\d\d-\d\dT\S+"
_FIELDS = {
    # VPC flow logs, in the default format
    r"2 (\d{12}|unknown) eni-\w+( \S+){10} (OK|NODATA|SKIPDATA)\s*$": """
        version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action
        log-status""",
    # Application Load Balancer
    rf"(https?|h2|grpcs|wss?) {_TIME} app/": """
        type time elb client_port target_port request_processing_time target_processing_time response_processing_time
        elb_status_code target_status_code received_bytes sent_bytes request user_agent ssl_cipher ssl_protocol
        target_group_arn trace_id domain_name chosen_cert_arn matched_rule_priority request_creation_time
        actions_executed redirect_url error_reason target_port_list target_status_code_list classification
        classification_reason conn_trace_id transformed_host transformed_uri request_transform_status
        ip_address""",
    # Network Load Balancer
    rf"tls \d\.\d {_TIME} net/": """
        type version time elb listener client_port destination_port connection_time tls_handshake_time received_bytes
        sent_bytes incoming_tls_alert chosen_cert_arn chosen_cert_serial tls_cipher tls_protocol_version
        tls_keyexchange domain_name alpn_fe_protocol alpn_be_protocol alpn_client_preference_list
        tls_connection_creation_time""",
    # Classic Load Balancer
    rf'{_TIME} \S+ \S+:\d+( \S+){{8}} "': """
        time elb client_port backend_port request_processing_time backend_processing_time response_processing_time
        elb_status_code backend_status_code received_bytes sent_bytes request user_agent ssl_cipher ssl_protocol""",
}
"""The fields of each log, by the start of its lines."""
_NAMES = re.compile(r"[a-z][a-z0-9_-]*( [a-z][a-z0-9_-]*)+\s*")
_W3C = "#Fields:"


@dataclass(frozen=True)
class LogFormat:
    separator: str
    fields: list[str]
    skipped: int = 0
    """How many lines come before the first row."""

    def mended(self, line: str) -> str:
        """A Network Load Balancer quotes each item of a list, as in "h2","http/1.1", and not the whole field."""
        return line.replace('","', ",") if "alpn_client_preference_list" in self.fields else line


def log_format(sample: list[str], may_be_any_text: bool) -> LogFormat | None:
    """That of a file with these first lines, if it is such a log."""
    for start, names in _FIELDS.items():
        if sample and re.match(start, sample[0]):
            width = max(_widths(sample))  # AWS adds fields at the end from time to time
            return LogFormat(" ", (names.split() + [""] * width)[:width])
    for place, text in enumerate(sample[:5], start=1):
        if text.startswith(_W3C):  # as CloudFront writes them
            return LogFormat("\t" if "\t" in sample[-1] else " ", text.removeprefix(_W3C).split(), place)
    is_even = may_be_any_text and len(sample) > 1 and _NAMES.fullmatch(sample[0]) and len(_widths(sample)) == 1
    return LogFormat(" ", sample[0].split(), 1) if is_even and any(map(is_number, sample[1].split())) else None


def _widths(sample: list[str]) -> set[int]:
    return set(map(len, csv.reader(map(str.strip, sample), delimiter=" ", skipinitialspace=True))) - {0}

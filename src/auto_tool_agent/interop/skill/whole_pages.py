"""In the jail a plain boto3 call gives every page. A tool may rely on that, so its export does the same."""

import sys
from contextvars import ContextVar
from typing import Any

from botocore import paginate
from botocore.client import BaseClient

from auto_tool_agent.tools.aws.paging import merged_pages, notice_paginators, paging_of


def merge_pages() -> None:
    one_page, paginating = BaseClient._make_api_call, ContextVar("paginating", default=False)
    notice_paginators(paginating, paginate)

    def every_page(client: Any, operation: str, params: dict[str, Any]) -> Any:
        paging = None if paginating.get() else paging_of(client.meta.service_model.operation_model(operation))
        if not paging or not paging.can_merge(params):
            return one_page(client, operation, params)
        whole = merged_pages(paging, lambda token: one_page(client, operation, {**paging.page_size, **params, **token}))
        if paging.token_after(whole):
            print(f"Warning: {operation} has more pages than one call merges.", file=sys.stderr)
        return whole

    BaseClient._make_api_call = every_page

"""Finds an operation by its exact names, and says which is nearest when there is none."""

from collections.abc import Iterable

from botocore.exceptions import UnknownServiceError
from botocore.model import OperationModel, ServiceModel
from botocore.session import Session

from auto_tool_agent.core.errors import did_you_mean


def find_operation(session: Session, service: str, operation: str) -> OperationModel:
    """Takes no alias and no other spelling, since the policy and the grants go by name. Raises LookupError."""
    try:
        model = ServiceModel(session.get_component("data_loader").load_service_model(service, "service-2"), service)
    except UnknownServiceError:
        nearest = _nearest(service, session.get_available_services())
        raise LookupError(f'boto3 has no service "{service}".{nearest}') from None
    if operation not in model.operation_names:
        raise LookupError(f'{service} has no operation "{operation}".{_nearest(operation, model.operation_names)}')
    return model.operation_model(operation)


def _nearest(word: str, names: Iterable[str]) -> str:
    """The same word in another case, as in delete_bucket, comes before any that only looks alike."""
    by_letters = {name.lower(): name for name in names}
    same = by_letters.get(word.lower().replace("_", ""))
    return f" Did you mean {same}?" if same else did_you_mean(word, by_letters.values())

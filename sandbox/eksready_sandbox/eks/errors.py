"""EKS's errors."""


class EksError(Exception):
    """An error reply."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code


def access_denied(message: str) -> EksError:
    return EksError(403, "AccessDeniedException", message)


def not_found(message: str) -> EksError:
    return EksError(404, "ResourceNotFoundException", message)


def in_use(message: str) -> EksError:
    return EksError(409, "ResourceInUseException", message)


def invalid_parameter(message: str) -> EksError:
    return EksError(400, "InvalidParameterException", message)


def invalid_request(message: str) -> EksError:
    return EksError(400, "InvalidRequestException", message)

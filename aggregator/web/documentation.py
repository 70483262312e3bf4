"""The API's description, and the page that shows it. Swagger UI comes with the package fastapi-offline."""

from importlib.resources import files

from fastapi import Request
from fastapi.responses import FileResponse, JSONResponse

from aggregator.web.openapi import TEXTS
from aggregator.web.routing import found, routers_by_role

# Swagger UI has its icons in its style sheet, and shows a picture that it has fetched as a blob.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; connect-src 'self'; "
    "frame-ancestors 'none'; form-action 'none'; base-uri 'none'"
)
FILES = {
    **{name: str(files("fastapi_offline") / "static" / name) for name in ("swagger-ui-bundle.js", "swagger-ui.css")},
    **{name: str(TEXTS / name) for name in ("page.js", "page.css")},
}

router, _, _ = routers_by_role()


@router.get("/openapi.json")
def get_description(request: Request) -> JSONResponse:
    return JSONResponse(request.app.openapi())


@router.get("/docs")
def get_page() -> FileResponse:
    return FileResponse(TEXTS / "page.html", headers={"Content-Security-Policy": POLICY})


@router.get("/docs/{name}")
def get_file(name: str) -> FileResponse:
    return FileResponse(found(FILES.get(name), "file"), headers={"Cache-Control": "private, max-age=3600"})

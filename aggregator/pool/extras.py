"""How to install what training needs, in a clone. The dashboard and the commands give the same advice."""

INSTALL_PYTORCH = "pip install '.[train]'"
INSTALL_WITH_CONVERTER = f"{INSTALL_PYTORCH} && pip install --no-deps --group converter"

import typer

pool = typer.Typer(help="The shared pool of defects, and models that learn from it.", no_args_is_help=True)

import typer

quality = typer.Typer(help="Quality from physical properties.", no_args_is_help=True)

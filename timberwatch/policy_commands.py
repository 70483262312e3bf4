import typer

policy = typer.Typer(help="The grading policy, learnt from graders' corrections.", no_args_is_help=True)

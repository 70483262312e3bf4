from timberwatch.cli import main

main()

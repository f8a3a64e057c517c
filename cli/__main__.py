from steerdex.cli.main import main

main()

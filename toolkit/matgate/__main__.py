from matgate.cli.main import main

main()

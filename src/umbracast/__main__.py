from umbracast.cli.main import main

main()

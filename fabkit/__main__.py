from fabkit.cli.main import main

main()

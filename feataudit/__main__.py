from feataudit.cli import main

main()

from rulemine.cli.app import main

main()

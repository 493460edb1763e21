from crfrank.cli import main

main()

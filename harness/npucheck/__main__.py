from npucheck._cli import main

main()

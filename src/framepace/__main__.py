from framepace.cli import main

main()

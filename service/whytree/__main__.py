from whytree.cli import main

main(prog_name="whytree")

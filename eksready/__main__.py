from eksready.cli import main

main(prog_name="eksready")

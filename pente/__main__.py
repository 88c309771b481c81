from pente.cli.main import main

main(prog_name="pente")

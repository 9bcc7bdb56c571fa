from pcb_baseline.cli import main

main()

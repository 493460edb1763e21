from crfrank.cli import run_process

run_process()

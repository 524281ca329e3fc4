.PHONY: bench-fairness

bench-fairness: $(if $(ICERAFT_BIN),test-tools,bench-binaries) ## Measure how frontends and tenants share (ARGS: --help)
	ICERAFT_BIN=$(or $(ICERAFT_BIN),$(RELEASE)/iceraft) BENCH_DRIVER=$(or $(BENCH_DRIVER),$(RELEASE)/iceraft-bench) \
	  PYTHONPATH=tests $(BIN)/python -u bench/fairness.py $(ARGS)

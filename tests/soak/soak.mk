# All features at once, for long, within the chart's memory limits: see tests/soak/__init__.py.

SOAK_MINUTES ?= 15
SOAK_SCALE ?= 1

.PHONY: soak

soak: $(if $(ICERAFT_BIN),,build-tools) test-tools ## Run all features under load (SOAK_MINUTES; SOAK_SCALE=0.1 shrinks it)
	$(if $(ICERAFT_BIN),,cargo build --release --locked -p iceraft)
	ICERAFT_BIN=$(or $(ICERAFT_BIN),$(or $(CARGO_TARGET_DIR),target)/release/iceraft) PYTHONPATH=tests \
	  $(BIN)/python -u -m soak --minutes $(SOAK_MINUTES) --scale $(SOAK_SCALE)

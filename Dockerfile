# Each stage copies only what it reads, so a change away from the kernels compiles and downloads nothing.
ARG PYTHON_IMAGE=python:3.11-slim-bookworm

FROM ${PYTHON_IMAGE} AS tools
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
WORKDIR /source
COPY constraints.txt ./
RUN python -m pip install --constraint constraints.txt pip setuptools Cython

FROM tools AS kernels
COPY setup.py ./
COPY service/whytree/__init__.py service/whytree/
COPY service/whytree/engine service/whytree/engine
COPY service/whytree/tables/__init__.py service/whytree/tables/
COPY service/whytree/tables/formats service/whytree/tables/formats
RUN python setup.py --quiet build_ext --build-lib /kernels

FROM tools AS package
COPY pyproject.toml ./
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
        > requirements.txt \
    && python -m venv --without-pip /opt/whytree \
    && python -m pip --python /opt/whytree/bin/python install --constraint constraints.txt --requirement requirements.txt
# Such as "dask".
ARG EXTRAS=""
RUN for extra in $EXTRAS; do \
        python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies']['$extra'], sep='\n')" \
            > extra.txt \
        && python -m pip --python /opt/whytree/bin/python install --constraint constraints.txt --requirement extra.txt \
        || exit 1; \
    done
COPY README.md ./
COPY examples examples
COPY migrations migrations
COPY service service
COPY --from=kernels /kernels /kernels
# Without setup.py the wheel holds only Python; the kernels are laid over it.
RUN python -m pip wheel --no-deps --no-build-isolation --wheel-dir dist . \
    && python -m pip --python /opt/whytree/bin/python install --no-deps dist/*.whl \
    && cp --recursive /kernels/whytree /opt/whytree/lib/python3*/site-packages/

FROM ${PYTHON_IMAGE}
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data whytree \
    && install --directory --owner whytree --group whytree --mode 700 /data
COPY --from=package /opt/whytree /opt/whytree
ENV PATH=/opt/whytree/bin:$PATH PYTHONUNBUFFERED=1 WHYTREE_HOME=/data WHYTREE_HOST=0.0.0.0 WHYTREE_PORT=8000
USER 10001:10001
WORKDIR /data
# Uploads pass through /tmp, so it is on disk and not in memory, and it stays writable under a read-only root.
VOLUME ["/data", "/tmp"]
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["python", "-c", \
    "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['WHYTREE_PORT'])); c.request('GET', '/health'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["whytree"]
CMD ["serve"]

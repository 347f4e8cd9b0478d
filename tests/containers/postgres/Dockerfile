# As much of the official postgres image as docker-compose.yml relies on.
FROM localhost/whytree-stand-in-python
RUN mkdir -p /etc/postgresql-common \
    && echo 'create_main_cluster = false' > /etc/postgresql-common/createcluster.conf \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends postgresql-15 \
    && mkdir /var/lib/postgresql/data
ENV PATH=/usr/lib/postgresql/15/bin:$PATH PGDATA=/var/lib/postgresql/data LANG=C.UTF-8
COPY start.sh /
STOPSIGNAL SIGINT
ENTRYPOINT ["sh", "/start.sh"]
CMD ["postgres"]

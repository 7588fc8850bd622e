FROM python:3.14-slim

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[postgres]" \
    && rm -r /source \
    && useradd --create-home psi \
    && install --directory --owner psi /project

USER psi
WORKDIR /project
